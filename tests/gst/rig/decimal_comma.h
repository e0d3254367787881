#pragma once

#include <clocale>
#include <cstdlib>
#include <locale>
#include <string>

namespace clnn::gst::test {

// While it lives, the C++ locale writes 1.000,5, and so does C's if the system has such a locale.
class DecimalComma {
 public:
  DecimalComma() {
    for (const char* name : {"de_DE.UTF-8", "fr_FR.UTF-8", "es_ES.UTF-8"}) {
      if (std::setlocale(LC_NUMERIC, name)) break;
    }
  }
  DecimalComma(const DecimalComma&) = delete;
  DecimalComma& operator=(const DecimalComma&) = delete;
  ~DecimalComma() {
    std::locale::global(previous_cpp_);
    static_cast<void>(std::setlocale(LC_ALL, previous_c_.c_str()));
  }

 private:
  struct Punctuation : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  std::string previous_c_ = std::setlocale(LC_ALL, nullptr);
  std::locale previous_cpp_ = std::locale::global(std::locale(std::locale(), new Punctuation));
};

}  // namespace clnn::gst::test
