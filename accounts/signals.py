from django.dispatch import Signal

signed_out_everywhere = Signal()  # account, and staying: the request of the browser that stays signed in, or None
