"""Comity as a datatrove filter. Put it between a reader and a writer in an executor's pipeline."""

from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.readers import CSVReader

from comity import Detector


class ComityFilter(BaseFilter):
    name = "Comity"

    def __init__(self, detector, exclusion_writer=None, batch_size=1000):
        super().__init__(exclusion_writer, batch_size)
        self.detector = detector

    def filter(self, doc):
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch):
        flagged = self.detector.score(doc.text for doc in batch)["flagged"]
        return [(False, "abusive") if verdict else True for verdict in flagged]


reader = CSVReader("examples", glob_pattern="comments.csv")
kept = list(ComityFilter(Detector())(reader()))
print([doc.text for doc in kept])
