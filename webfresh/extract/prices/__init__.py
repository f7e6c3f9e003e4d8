"""Reading a shop's page: its own product's offers, from markup or from what it shows."""
