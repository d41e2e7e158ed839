"""Dense tables of counts in text, as GEO, BD Rhapsody, MERSCOPE and CosMx give them."""
