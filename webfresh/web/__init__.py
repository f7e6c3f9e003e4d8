"""The app: pages and a JSON API, over `api.service`."""
