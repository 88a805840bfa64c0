"""This build, installed and then moved."""

from consumer.checks import BUILD, Consumer
from support.cases import main


class Installed(Consumer):
    def test_pkg_config(self) -> None:
        self.check_pkg_config(self.install_and_move(BUILD))

    def test_cmake(self) -> None:
        self.check_cmake(self.install_and_move(BUILD))

    def test_cudaxx_info(self) -> None:
        self.check_info(self.install_and_move(BUILD))


if __name__ == "__main__":
    main()
