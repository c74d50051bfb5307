"""An event's values to tokens (`extraction`), and tokens to features with their bins (`bins`)."""
