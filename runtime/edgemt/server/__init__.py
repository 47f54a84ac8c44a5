"""A local server with the HTTP API of LibreTranslate, and one page. Needs the `server` extra."""
