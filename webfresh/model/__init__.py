"""The plain values that pass between the stages.

States, render records, changes and events are stored as MessagePack maps: a field may be added if it
has a default, and may not be renamed without a migration.
"""
