"""From a sentence to Target-Relation-Referent triples."""
