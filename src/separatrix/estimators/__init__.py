"""The estimators: scikit-learn's conventions round the settings and the model. No mathematics happens here."""
