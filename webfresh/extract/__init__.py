"""From bytes to what they hold: a page and its regions, lists, feeds and prices. No network and no database."""
