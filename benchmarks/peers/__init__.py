"""What users would otherwise build. Unlike nbstream, each is told the classes and the kind of every field."""
