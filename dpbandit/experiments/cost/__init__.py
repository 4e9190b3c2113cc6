"""What privacy would cost on one table or log: a spec made for it, and the answer in short."""
