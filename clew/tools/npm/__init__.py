"""The npm advisor: what the registry says of packages today, and checks on a recommendation."""
