"""Fitted models as plain records: fitting them, scoring them, saving and loading them."""
