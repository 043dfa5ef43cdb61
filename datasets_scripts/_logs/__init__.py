"""The layouts in which studies published their replies, for `llmdrift import`."""
