"""Bronchoscopies of real airways with exact poses, rendered by Mitsuba, and CTs that go with them."""
