"""A naive Bayes classifier that lives on Kafka."""
