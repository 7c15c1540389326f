"""`SequenceClassifier`, and its two ways of learning."""
