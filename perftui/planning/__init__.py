"""Who measures what. Pure: no I/O and no clock."""
