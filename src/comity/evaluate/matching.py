"""Which of a model's labels a test file's columns stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from comity.data.scheme import ABUSIVE, Scheme, choose_scheme
from comity.data.values import Values, key_of, plainly_clean
from comity.errors import InputError
from comity.models.manifest import Manifest
from comity.wording import listed, setting


@dataclass(frozen=True)
class LabelMatcher:
    manifest: Manifest
    positive: Sequence[str]
    clean: str | None

    def scheme(self, columns: Sequence[Values], label: str | None) -> Scheme:
        """A scheme whose outputs are labels of the model."""
        manifest, first = self.manifest, columns[0]
        named = [self._label(column.column) for column in columns]
        if label is not None:
            return self._one_label(columns, self._known([label], f"{setting('label')} names")[0])
        if manifest.target == "multi-label" and any(named):
            labels = self._known(
                [column.column for column in columns], f"{setting('label_column')} names"
            )
            return self._flags(columns, labels)
        if len(columns) == 1 and not self.positive:
            if manifest.target == "multi-label" and first.lists:
                return self._lists(first)
            if manifest.target == "multi-class" and self._holds_classes(first):
                return Scheme("multi-class", tuple(manifest.outputs), manifest.clean_class)
        if manifest.main_label is None:
            raise InputError(
                f"{first}, and the model has no verdict, only the classes "
                f"{listed(manifest.outputs)}: use those, or name one with {setting('label')}"
            )
        return self._flags(columns, (manifest.main_label,))

    def disagreement(self, scheme: Scheme) -> str | None:
        """A warning, where the options turn round a value that the model was trained on."""
        manifest, trained = self.manifest, self.trained
        if manifest.clean_class and scheme.outputs == (manifest.main_label,):
            abusive = tuple(name for name in manifest.outputs if name != manifest.clean_class)
            trained = replace(scheme, positive=abusive, negative=(manifest.clean_class,))
        if not trained or not (
            _shared(scheme.positive, trained.negative) or _shared(scheme.negative, trained.positive)
        ):
            return None
        return (
            f"The model was trained with {listed(trained.positive)} as positive, "
            f"and is measured with {listed(scheme.positive) or 'none'}: check {setting('positive')}"
        )

    def _one_label(self, columns: Sequence[Values], label: str) -> Scheme:
        first = columns[0]
        if label != self.manifest.main_label and not self._stated:
            if key_of(label) in first.names:
                return replace(self, positive=[label])._flags(columns, (label,))
            if len(first.names) > 2 or any(map(self._label, first.names)):
                raise InputError(
                    f"{first}: name those that mean {label!r} with {setting('positive')}"
                )
        return self._flags(columns, (label,))

    def _flags(self, columns: Sequence[Values], labels: tuple[str, ...]) -> Scheme:
        """Each column as true or false for its own label, or all of them for one label."""
        scheme, values = self.trained, [key for column in columns for key in column.names]
        if not scheme or self._stated or not _shared(values, scheme.positive + scheme.negative):
            scheme = choose_scheme(columns, self.positive, self.clean, binary=len(labels) == 1)
        return replace(scheme, target="multi-label" if labels[1:] else "binary", outputs=labels)

    def _lists(self, column: Values) -> Scheme:
        harmless = plainly_clean(column.names) if self.clean is None else [key_of(self.clean)]
        names = [name for key, name in column.names.items() if key not in harmless]
        labels = self._known(names, f"the column {column.column!r} holds")
        return Scheme("multi-label", labels or tuple(self.manifest.outputs), negative=(*harmless,))

    def _holds_classes(self, column: Values) -> bool:
        classes = set(map(key_of, self.manifest.outputs))
        if self.clean is None:
            return not classes.isdisjoint(column.names)
        if not classes.issuperset(column.names):
            return False
        if self._label(self.clean) != (own := self.manifest.clean_class) or own is None:
            trained = "no clean class" if own is None else f"{own!r} as its clean class"
            raise InputError(
                f"the model was trained with {trained}: drop {setting('clean')}, or retrain it"
            )
        return True

    def _known(self, names: Sequence[str], source: str) -> tuple[str, ...]:
        if unknown := [name for name in names if self._label(name) is None]:
            raise InputError(
                f"{source} {listed(unknown)}, which the model lacks: "
                f"choose from {listed(self.manifest.labels)}"
            )
        return tuple(label for name in names if (label := self._label(name)))

    def _label(self, name: str) -> str | None:
        return next((own for own in self.manifest.labels if key_of(own) == key_of(name)), None)

    @property
    def trained(self) -> Scheme | None:
        """The values that a binary model was trained on."""
        positive, negative = tuple(self.manifest.positive), tuple(self.manifest.negative)
        return Scheme("binary", (ABUSIVE,), None, positive, negative) if positive else None

    @property
    def _stated(self) -> bool:
        return bool(self.positive) or self.clean is not None


def _shared(some: Sequence[str], others: Sequence[str]) -> bool:
    return not set(map(key_of, some)).isdisjoint(map(key_of, others))
