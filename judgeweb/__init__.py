"""The site: settings, URLs, accounts, and the processes that serve them."""
