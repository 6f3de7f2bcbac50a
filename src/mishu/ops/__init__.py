"""Looking after an installation: the doctor, backups, restores, and moving to PostgreSQL."""
