"""Small records that decoders get wrong, in hex. Google's runtime supplies each right answer."""

from runtime import delimited


def field(tag: str, *parts: str) -> str:
    """A length-prefixed field."""
    return tag + delimited(bytes.fromhex("".join(parts))).hex()


def nested(levels: int, core: str = "") -> str:
    """`Open.next` within itself, `levels` deep."""
    for _ in range(levels):
        core = field("6a", core)
    return core


def struct_value(*parts: str) -> str:
    """`Open.extra` with one member, "a", whose Value has these fields."""
    return field("c202", field("0a", "0a0161", field("12", *parts)))


def packed_any(name: str, value: str) -> str:
    url = f"type.googleapis.com/{name}".encode().hex()
    return field("da02", field("0a", url), field("12", value))


def bag(*items: str) -> str:
    """`Legacy.bag` with these MessageSet items."""
    return field("12", *(f"0b {item} 0c" for item in items))


MINUS_ONE = "ffffffffffffffffff01"

CASES = {
    "Open": {
        "empty record: zeros, empty lists, nulls": "",
        "optional zero is present": "5800",
        "last scalar wins": "0801 0802",
        "last string wins, shorter": "1203616263 120178",
        "split message merges": "1a020801 0805 1a03120162 1a021801 1a021802",
        "map in a split message: last key wins": "1a0722050801120161 1a0722050801120162",
        "packed and unpacked mix": "22020102 2003 220104",
        "empty packed run": "2200",
        "absent fields keep list elements aligned": "2a020801 2a00 2a03120162",
        "duplicate map key": "32050a01611001 32050a01621002 32050a01611003",
        "map entry without key or value": "3200",
        "map entry with value before key": "320510010a0161",
        "oneof zero is present": "3800",
        "last oneof member wins": "3805 420178",
        "oneof switch resets its message": "4a0408011805 3801 4a03120162",
        "oneof message merges with itself": "4a020801 4a03120162",
        "enum alias takes the first name": "5001",
        "unknown open enum": "5063",
        "negative enum": "50ffffffffffffffffff01",
        "uint64 above the int64 range": "7081808080808080808001",
        "int32 from a five-byte varint": "08ffffffff0f",
        "tenth varint byte overflows": "70ffffffffffffffffff7f",
        "bool tests all 64 bits": "788080808010",
        "padded tag and length": "928080800081808080 0061",
        "wrong wire type is an unknown field": "0d01000000 0a0101",
        "unknown group is skipped": "e307 0801 e407 0802",
        "timestamp of year 1": "620b088092b8c398feffffff01",
        "timestamp of year 9999": "620d08ff82d1ffaf0710ff93ebdc03",
        "timestamp split in two": "62020801 620310e807",
        "timestamp at the epoch is present": "6200",
        "timestamp past year 9999": "6207088083d1ffaf07",
        "negative duration": "aa020b1099f4ffffffffffffff01",
        "wrapper holding zero": "b20200",
        "empty message is present": "ca0200 d20200 d20200",
        "struct as JSON": "c2020c0a0a0a016112051a03220a5c",
        "recursion keeps the bytes": "6a066a0408011200 6a020802",
        "corrupt bytes below the recursion cut": "6a036a0108",
        "100 levels": nested(100),
        "101 levels": nested(101),
        "invalid UTF-8": "1201ff",
        "invalid UTF-8, overwritten": "1201ff 120161",
        "one character across two strings": "820201c3 820201a9",
        "corrupt message, overwritten by its oneof": "4a0108 3801",
        "split message whose halves are each cut short": "1a0108 1a0101",
        "cut short after good fields": "0802 2a020801 12056162",
        "field crosses its message's end": "1a021205 6162636465",
        "packed run ends inside a varint": "22020180 0801",
        "packed fixed32 with a partial element": "e20103010203",
        "eleven-byte varint": "08ffffffffffffffffffff01",
        "six-byte tag": "88808080800001",
        "field number zero": "0001",
        "wire type 7": "0f",
        "stray end of group": "0c",
        "length of 4 GiB": "12ffffffff0f",
        "six-byte length": "12 818080808000 61",
        "tag past 32 bits": "8880808010 01",
        "wire type 6": "0e",
        "tag with no value": "0801 08",
        "fixed64 cut short": "a901 01020304050607",
        "least integers": (
            "0880808080f8ffffffff01 800180808080808080808001 9001ffffffff0f"
            f"9801{MINUS_ONE} b50100000080 b9010000000000000080"
        ),
        "greatest integers": (
            f"08ffffffff07 70{MINUS_ONE} 8001ffffffffffffffff7f 8801ffffffff0f 9001feffffff0f"
            "9801feffffffffffffffff01 a501ffffffff a901ffffffffffffffff"
        ),
        "32-bit fields drop their high bits": "088180808010 88018280808010 90018380808010",
        "explicit zeros are absent": "0800 1200 5000 7800 c50100000000 d20100",
        "a zero overwrites a value": "0805 120161 7801 0800 1200 7800",
        "negative zero": "c50100000080 c9010000000000000080",
        "NaN and infinity": "c5010000c07f c901000000000000f0ff",
        "float that prints short": "c501cdcccc3d c9019a9999999999b93f",
        "packed values of every varint length": field(
            "da01", *("ff" * n + "01" for n in range(10))
        ),
        "long packed run": field("22", "01 8001 ff7f" * 40),
        "packed bools": "f201 05 00 01 02 8000",
        "packed open enum keeps unlisted values": "fa0103 016300",
        "fixed values, packed and not": "e50101000000 e201080200000003000000",
        "eleven-byte varint in a packed run": field("22", "ff" * 10, "01"),
        "packed run for a singular field": "0a020102",
        "message sent as a group": "1b 0801 1c",
        "control characters in text": field("12", "001b5b316d7f c29b 0a22 5c"),
        "four-byte character": "1204f09f9a80",
        "surrogate in text": "1203eda080",
        "overlong character": "1202c080",
        "character past U+10FFFF": "1204f4908080",
        "invalid UTF-8 at the end of long text": field("12", "61" * 70, "ff"),
        "invalid UTF-8 in a map key": "32030a01ff",
        "bytes need not be UTF-8": "d20102ff00",
        "strings interleaved with other fields": "82020161 120178 82020162 12027979 820200",
        "key twice in one entry": "32080a01610a01621001",
        "map value merges within its entry": field("8a02", "0801 12020801 1203120162"),
        "duplicate key replaces its message": "8a0208080112040801 1805 8a020708011203120162",
        "bool keys are compared as bools": "8a0206080112020801 8a0206080212020802",
        "map entry without its message": "8a02020801",
        "missing key equals the empty key": "32021001 32040a001002",
        "many keys, each twice": "".join(
            field("32", f"0a01{0x41 + n % 40:02x} 10{n:02x}") for n in range(80)
        ),
        "oneof switch clears nested lists and maps": (
            "4a0e1801220508011201612a03120162 420178 4a021802"
        ),
        "nested oneof switches in a split message": "1a042a020801 1a0332017a 1a052a03120161",
        "empty message in a oneof is present": "3801 4a00",
        "wrong wire type leaves the oneof alone": "3805 4001",
        "unknown fields of every wire type": (
            "a03801 a1380102030405060708 a2380161 a338 0801 a438 a53801020304"
        ),
        "unknown fields in nested messages": "1a03a03801 2a03a03802 2a00",
        "unknown bytes are not looked into": "a23802ffff",
        "damage inside an unknown group": "e307 0f e407",
        "group crosses its message's end": "1a02e307 e407",
        "100 unknown groups": "e307" * 100 + "e407" * 100,
        "101 unknown groups": "e307" * 101 + "e407" * 101,
        "map entry at level 100": nested(99, "3200"),
        "map entry at level 101": nested(100, "3200"),
        "recursion in lists and maps": "a202020801 a20200 9a02090d0700000012020802",
        "invalid UTF-8 below the recursion cut": "6a031201ff",
        "greatest field number": "faffffff0f0161",
        "list of timestamps": "c2bb01020801 c2bb0100",
        "timestamp before the epoch": field("62", "08", MINUS_ONE, "10e807"),
        "timestamp with negative nanos": field("62", "10", MINUS_ONE),
        "timestamp with a second of nanos": "6206108094ebdc03",
        "timestamp mended by its second half": "6207088083d1ffaf07 62020801",
        "duration whose signs differ": field("aa02", "0801 10", MINUS_ONE),
        "duration past its range": "aa02070881bcaece9709",
        "wrapper split in two": "b202020805 b20200",
        "list of wrappers": "ba02030a0161 ba0200",
        "empty struct": "c20200",
        "struct value with no kind": struct_value(),
        "struct value holding NaN": struct_value("11000000000000f87f"),
        "struct value holding NaN, overwritten": struct_value("11000000000000f87f 2001"),
        "struct holding a list": struct_value(field("32", "0a020800 0a0911000000000000f83f")),
        "any of a message": packed_any("edge.Open.Part", "0801"),
        "any of a well-known type": packed_any("google.protobuf.Duration", "0801"),
        "any of a type outside the schema": packed_any("other.Thing", "0801"),
        "any holding corrupt bytes": packed_any("edge.Open.Part", "08"),
        "empty any": "da0200",
    },
    "Closed": {
        "absent fields with defaults are null": "",
        "unknown closed enum keeps the earlier value": "1801 1805",
        "unknown closed enum leaves a packed run": "2203010500",
        "unknown closed enum drops its map entry": "2a0408011005",
        "unknown closed enum keeps the oneof": "3807 4005",
        "groups, split and repeated": "33 0801 13 0a0161 14 34 33 13 14 34",
        "group never closed": "33 0801",
        "group closed by another number": "33 0801 3c",
        "extensions": "a00607 aa06030a0161 b00601",
        "required field is present": "4801",
        "values equal to their defaults are present": "082a 12046e6f6e65 1800 4800",
        "required field missing below the root": "4801 5a020801",
        "required field in the second half of a split message": "4801 5a020801 5a024802",
        "unknown closed enum, unpacked": "2001 2005 20e807",
        "unknown closed enum keeps an earlier map entry": "2a0408011001 2a0408011005",
        "map entry without its enum value": "2a020801",
        "packed field sent unpacked": "5001 52020304 5005",
        "group sent with a length": "32020801",
        "extension that the schema lacks": "b00901",
        "invalid UTF-8 in a group": "33 13 0a01ff 14 34",
        "invalid UTF-8 in the value that survives": "1201ff",
        "invalid UTF-8, overwritten": "1201ff 120161",
    },
    "Edition": {
        "presence": "0800 1000",
        "delimited messages": "1b08011c 2324 23080224",
        "closed and open enums": "3005 3805",
        "checked string, overwritten": "4201ff 420161",
        "unchecked string, overwritten": "4a01ff 4a0161",
        "unchecked string that survives": "4a01ff",
        "delimited message merges": "1b08011c 1b1c 5001",
        "delimited message sent with a length": "1a020801",
        "expanded field sent packed": "2a020102 2803",
    },
    "Legacy": {
        "message set": bag("100a 1a030a0161", "10c0843d 1a020805"),
        "message set item with its message first": bag("1a030a0161 100a"),
        "message set item of an unknown type": bag("1063 1a020801"),
        "message set item with a corrupt message": bag("100a 1a0108"),
        "message set item never closed": "1203 0b100a",
        "message set item lacks a required field": bag("10c0843d 1a00"),
        "both required fields missing": "1a00",
        "required fields in two halves": "1a020801 1a021002",
        "required field missing in a list": "220408011002 22020801 22021002",
        "required field missing in a map value": "2a070a016112020801",
        "incomplete map value, replaced": "2a070a016112020801 2a090a0161120408011002",
        "incomplete oneof member, replaced": "32020801 3801",
        "oneof switch loses a required field": "32020801 3801 32021002",
        "required field missing in a group": "43 44",
    },
}

# Where upb departs from C++, we follow C++: upb drops a map entry that holds an unknown field,
# and keeps only the last MessageSet item of a type. Each first record must decode like the second.
ALIKE = {
    "Open": {"map entry with an unknown field": ("32070a016110011803", "32050a01611001")},
    "Legacy": {
        "message set items merge": (
            bag("100a 1a021001", "100a 1a021002"),
            bag("100a 1a0410011002"),
        )
    },
}
