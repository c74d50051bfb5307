"""The interface on kafka-python."""
