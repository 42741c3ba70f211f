#include "hub/cli/sources.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/json/field.h"
#include "common/system/files.h"
#include "hub/manifests/documents.h"

namespace berth::cli {
namespace {

namespace fs = std::filesystem;

Result<std::vector<Path>> Expand(const Path& given, bool recursive) {
  std::error_code error;
  if (given == "-" || !fs::is_directory(given, error)) return std::vector{given};
  std::vector<Path> files;
  for (fs::recursive_directory_iterator at(given, error), end; !error && at != end;
       at.increment(error)) {
    if (!recursive) at.disable_recursion_pending();
    const std::string extension = Lower(at->path().extension().string());
    if (extension == ".yaml" || extension == ".yml" || extension == ".json") files.push_back(*at);
  }
  if (error) return Invalid(std::format("cannot read {}: {}", given.string(), error.message()));
  if (files.empty()) return Invalid(given.string() + " has no .yaml, .yml or .json file");
  std::ranges::sort(files);
  return files;
}

}  // namespace

Error Source::Blame(const Error& error) const {
  return error.In(std::format("{}: line {}: {}", file, LineOf(object, error.field),
                              hub::DescribeManifest(object)));
}

Result<std::vector<Source>> ReadSources(const Options& options) {
  std::vector<Source> sources;
  for (const std::string& given : options.files) {
    BERTH_ASSIGN(const std::vector<Path> files, Expand(given, options.recursive));
    for (const Path& file : files) {
      const std::string name = file == "-" ? "standard input" : file.string();
      BERTH_ASSIGN(const std::string text, file == "-" ? ReadStandardInput() : ReadFile(file));
      Result<Json::Items> objects = hub::ReadObjects(text);
      if (!objects) return objects.error().In(name);
      for (Json& object : *objects) sources.push_back({name, std::move(object)});
    }
  }
  if (sources.empty()) return Invalid("there are no objects in " + Join(options.files, ", "));
  for (const Source& source : sources) {
    const std::string& ns = source.object["metadata"]["namespace"].string();
    if (options.ns.empty() || ns.empty() || ns == options.ns) continue;
    return source.Blame({Code::kInvalid,
                         std::format("is {}, but -n says {}", Quote(ns), Quote(options.ns)),
                         "metadata.namespace"});
  }
  return sources;
}

}  // namespace berth::cli
