"""What any process of the service needs: its start, its log, and signals to the others."""
