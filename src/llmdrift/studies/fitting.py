"""The released name of `infer_reader`."""

from llmdrift.studies.infer_reader import with_inferred_reader as with_fitting_reader

__all__ = ["with_fitting_reader"]
