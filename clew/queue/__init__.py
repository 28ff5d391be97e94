"""A job queue in PostgreSQL, through which workers on any machine carry out runs."""
