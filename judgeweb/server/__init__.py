"""The processes behind `judgeweb serve`: PostgreSQL, the web server, the workers and their supervisor."""
