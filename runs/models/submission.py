from django.db import models


class Submission(models.Model):
    """A form that is being handled or just was. `runs.web.double_submit` keeps these briefly."""

    #: A digest of the form's address and of everything in it.
    key = models.CharField(max_length=64, primary_key=True)
    #: A digest of the CSRF token, which differs each time that a page is drawn.
    page = models.CharField(max_length=64)
    #: The encrypted redirect and cookies. Null until the form has been handled.
    reply = models.BinaryField(null=True)
    expires_at = models.DateTimeField()
