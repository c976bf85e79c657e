"""What needs no messages: the simulation protocol, the ledger, rollback, replays and the sync test."""
