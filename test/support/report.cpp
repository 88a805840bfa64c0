// Makes every test program print its backend, what it skipped, and a count of test cases. It fails if there are none.

#include <cudaxx/cudaxx.hpp>

#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

#include <cstdlib>
#include <iostream>

namespace {

class Report : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  void assertionEnded(const Catch::AssertionStats& stats) override {
    if (stats.assertionResult.getResultType() == Catch::ResultWas::ExplicitSkip) {
      why_skipped_ = static_cast<std::string>(stats.assertionResult.getMessage());
    }
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    if (stats.totals.testCases.skipped > 0) skips_ += "skipped: " + stats.testInfo->name + " (" + why_skipped_ + ")\n";
  }

  // The device is named last, so that a test may be the first to touch the driver.
  void testRunEnded(const Catch::TestRunStats& stats) override {
    const auto backend = cudaxx::backend();
    const Catch::Counts& cases = stats.totals.testCases;
    std::cout << "backend: ";
    if (backend) std::cout << *backend << ", ";
    std::cout << cudaxx::Device().name().value_or("no device") << '\n'
              << skips_ << "cases: " << cases.passed + cases.failedButOk << " passed, " << cases.failed << " failed, "
              << cases.skipped << " skipped\n";
    if (cases.total() > 0) return;
    std::cout << "no test case matches\n" << std::flush;
    std::_Exit(EXIT_FAILURE);
  }

 private:
  std::string why_skipped_;
  std::string skips_;
};

}  // namespace

CATCH_REGISTER_LISTENER(Report)
