"""The real worker on an embedded broker: what it is fed (`feeds`), where it runs (`stage`), what is seen (`show`)."""
