"""The worker: a supervisor process, and the Celery consumers that it forks to run jobs."""
