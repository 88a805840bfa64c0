"""cudaxx-tune and its table, as a user meets them. CUDAXX_BUILD is the build folder."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from support.cases import ROOT, main, run

TUNE = Path(os.environ["CUDAXX_BUILD"], "tools/cudaxx-tune")
BRIEFLY = ("--seconds", "1", "--kilobytes", "4")


class Tune(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="cudaxx cache ")
        cls.addClassCleanup(folder.cleanup)
        cls.cache = Path(folder.name)
        cls.output = run(TUNE, *BRIEFLY, XDG_CACHE_HOME=folder.name)
        [cls.table] = (cls.cache / "cudaxx").iterdir()
        cls.written = cls.table.read_bytes()

    def setUp(self) -> None:
        self.table.write_bytes(self.written)

    def in_use(self, **environment: str) -> str:
        found = run(TUNE.with_name("cudaxx-info"), "--json", **{"XDG_CACHE_HOME": str(self.cache), **environment})
        return json.loads(found)["devices"][0]["table"]

    def test_the_table_is_used_once_it_is_written(self) -> None:
        self.assertIn(f"Wrote {self.table} from ", self.output)
        self.assertEqual(self.in_use(), str(self.table))

    def test_without_a_table_info_says_how_to_get_one(self) -> None:
        self.table.unlink()
        self.assertIn(f": there is no {self.table}; cudaxx-tune makes one", self.in_use())

    def test_the_cache_is_under_home_by_default(self) -> None:
        found = self.in_use(XDG_CACHE_HOME="", HOME=str(self.cache))
        self.assertIn(f"there is no {self.cache}/.cache/cudaxx/{self.table.name}", found)

    def test_a_table_saved_by_an_editor_reads_as_a_clean_one(self) -> None:
        self.table.write_bytes(b"\xef\xbb\xbf" + self.written.replace(b"\n", b"\r\n"))
        self.assertEqual(self.in_use(), str(self.table))

    def test_an_unfit_table_is_ignored_with_the_reason_and_left_as_it_is(self) -> None:
        of_h100 = (ROOT / "src/cublas/plan/h100.table").read_bytes()
        cases = [
            (b"", "is damaged"),
            (self.written[:-4], "is damaged"),
            (self.written[: self.written.index(b" with kernels")], "is damaged"),
            (self.written.replace(b"check ", b"axpy float some\ncheck "), "is damaged"),
            (bytes(range(256)), "is damaged"),
            (self.written + bytes(1 << 20), "is too large"),
            (self.written.replace(b"# cudaxx 0", b"# cudaxx 9"), "is for another version"),
        ]
        if of_h100.splitlines()[0] != self.written.splitlines()[0]:
            cases.append((of_h100, "is for another GPU"))
        for content, reason in cases:
            with self.subTest(reason=reason, start=content[:20]):
                self.table.write_bytes(content)
                self.assertIn(f": {self.table} {reason}", self.in_use())
                self.assertEqual(self.table.read_bytes(), content)

    def test_a_cache_that_is_no_folder_is_named(self) -> None:
        self.assertIn("cannot be read (Not a directory)", self.in_use(XDG_CACHE_HOME=str(self.table)))
        message = run(TUNE, *BRIEFLY, status=1, XDG_CACHE_HOME=str(self.table))
        self.assertIn(f"cannot make the cache folder {self.table}/cudaxx: Not a directory", message)

    def test_json_is_utf8_though_the_path_is_not(self) -> None:
        for stray in (b"\xff", b"\xc3", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"):
            found = self.in_use(XDG_CACHE_HOME=os.fsdecode(b"/no " + stray + " é".encode()))
            self.assertIn("/no " + "\ufffd" * len(stray) + " é/cudaxx/", found)

    def test_it_writes_through_a_link(self) -> None:
        target, link = self.cache / "target", self.cache / "link"
        target.write_text("stale")
        link.symlink_to(target)
        run(TUNE, *BRIEFLY, "--output", link, XDG_CACHE_HOME=str(self.cache))
        self.assertTrue(link.is_symlink())
        self.assertTrue(target.read_text().startswith("# cudaxx-tune on "))

    def test_wrong_options_are_named(self) -> None:
        self.assertIn("unknown option '--fast'", run(TUNE, "--fast", status=2))
        self.assertIn("--seconds needs a number from 1 to 3600, not '1s'", run(TUNE, "--seconds", "1s", status=2))
        self.assertIn("--output needs a file", run(TUNE, "--output", status=2))
        self.assertIn("usage: cudaxx-tune", run(TUNE, "--help"))

    def test_it_fails_before_it_measures(self) -> None:
        for arguments, reason in [
            (("--output", self.cache / "no such folder/table"), "No such file or directory"),
            (("--output", self.cache), "is no plain file"),
            (("--output", self.table / "table"), "Not a directory"),
            (("--output", self.cache / ("x" * 254)), "File name too long"),
            (("--device", "99"), "99"),
        ]:
            with self.subTest(arguments=arguments):
                message = run(TUNE, *arguments, status=1, XDG_CACHE_HOME=str(self.cache))
                self.assertIn(reason, message)
                self.assertNotIn("Measuring", message)
        self.assertEqual(self.table.read_bytes(), self.written)


if __name__ == "__main__":
    main()
