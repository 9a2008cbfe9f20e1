"""What a logistic fit can be said to show: which estimate exists, how sure it is, and which terms are redundant."""
