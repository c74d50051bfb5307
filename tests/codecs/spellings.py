"""Seeded JSON in every spelling, whole and damaged."""

import json
import random

from tests.support.events import messages

_KEYS = ("text", "country", "size", "known", "a", "a.b", "", "é", 'q"\\/', "类\n", "😀", "id", "label", "features")
_CHARACTERS = ' ab1 "\\/\b\f\n\r\t\0\x1f\x7fé߿ࠀ类\ufffd\uffff😀\U0010ffff'
_WORDS = ("true", "false", "null", "NaN", "Infinity", "-Infinity")
_DAMAGE = (
    *(bytes([it]) for it in b'{}[],:"\\-+.0e \0\x0c\x1f\x80\xc2\xff'),
    *(b"", b"\\u", b"\\ud83d", b"\\ude00", b"e999", b"\xed\xa0\x80", b"\xc0\xaf", b"\xe0\x9f\xbf", b"\xf4\x90\x80\x80"),
)
_ITEMS = messages(50)[0]


class Speller:
    def __init__(self, seed):
        self._chance = random.Random(seed)

    def record(self):
        chance = self._chance
        members = [(key, self._spelt(value)) for key, value in chance.choice(_ITEMS).items()] + self._members(3)
        if chance.random() < 0.7:
            members = [("features", self._object(members)), ("id", self._value(0)), *self._members(2)[:1]]
        prefix = chance.choices([b"", b"\xef\xbb\xbf", b"\0\0\0\0\x07"], [20, 1, 1])[0]
        record = bytearray(prefix + self._padded(self._object(members)).encode())
        for _ in range(chance.choice([0, 0, 1, 3])):
            at = chance.randrange(len(record) + 1)
            record[at : at + chance.choice([0, 1, 1, 2, 500])] = chance.choice(_DAMAGE)
        return bytes(record)

    def _members(self, depth):
        keys = self._chance.sample(_KEYS[4:] if self._chance.random() < 0.9 else _KEYS, self._chance.randrange(4))
        return [(key, self._value(depth - 1)) for key in keys]

    def _object(self, members):
        self._chance.shuffle(members)
        texts = (f"{self._padded(self._string(key))}:{self._padded(value)}" for key, value in members)
        return "{" + (",".join(texts) or self._padded("")) + "}"

    def _value(self, depth):
        chance = self._chance
        match chance.randrange(6 if depth > 0 else 3):
            case 0:
                return self._string("".join(chance.choices(_CHARACTERS + "\ud83d\ude00", k=chance.randrange(6))))
            case 1:
                return self._number()
            case 2:
                return chance.choice(_WORDS)
            case 3:
                return self._object(self._members(depth))
            case 4:
                return "[" + ",".join(self._padded(self._value(depth - 1)) for _ in range(chance.randrange(4))) + "]"
        levels = chance.choice([1, 1, 1, 1, 29, 30, 31, 32])
        return "[" * levels + self._value(0) + "]" * levels

    def _spelt(self, value):
        if isinstance(value, float):
            return self._chance.choice(["{!r}", "{:.17g}", "{:.4f}", "{:.3E}", "{:.20e}"]).format(value)
        return self._string(value) if isinstance(value, str) else json.dumps(value)

    def _number(self):
        chance = self._chance

        def digits(*lengths):
            return "".join(chance.choices("0000123456789", k=chance.choice(lengths)))

        number = chance.choice(["", "-"]) + (digits(0, 0, 1, 3, 14, 16, 18, 19, 20, 21).lstrip("0") or "0")
        number += chance.choice(["", "." + digits(1, 2, 6, 15, 17), ".0000" + digits(1, 3)])
        return number + chance.choice(["", "", chance.choice(["e", "E+", "e-"]) + digits(1, 2, 3)])

    def _string(self, text):
        escaped = self._chance.choice([0, 0, 0.3, 1])
        return '"' + "".join(self._character(it, self._chance.random() < escaped) for it in text) + '"'

    def _character(self, character, is_escaped):
        if not is_escaped and not "\ud800" <= character <= "\udfff":
            return json.dumps(character, ensure_ascii=False)[1:-1]
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        spellings = ["".join("\\u" + case(it) for it in units) for case in (str.lower, str.upper)]
        return self._chance.choice(spellings + ["\\/"] * (character == "/"))

    def _padded(self, text):
        before, after = self._chance.choices(["", " ", "\n\t", "\r\n  "], [12, 3, 1, 1], k=2)
        return before + text + after
