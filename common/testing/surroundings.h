#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "common/system/files.h"
#include "common/testing/results.h"

// Files and environment variables that last for one test.
namespace berth {

class TempFolder {
 public:
  TempFolder() {
    std::string name = std::filesystem::temp_directory_path() / "berth-test-XXXXXX";
    BERTH_CHECK(::mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const Path& path() const { return path_; }

  Path Write(const std::string& name, const std::string& content) const {
    Path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    Must(WritePrivateFile(file, content));
    return file;
  }

 private:
  Path path_;
};

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), former_(Environment(name)) {
    ::setenv(name_, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { former_ ? ::setenv(name_, former_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> former_;
};

}  // namespace berth
