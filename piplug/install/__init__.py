"""What the commands share: their context, planning changes, consent, and the transaction that commits them."""
