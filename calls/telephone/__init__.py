"""Dialling, and what the carrier asks and reports. The sound itself goes through `calls.transports.telephone`."""
