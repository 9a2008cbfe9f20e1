"""Answers in the user's terms: what a cost curve shows, whether a line is enough, and what is missing."""
