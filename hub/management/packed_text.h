#pragma once

#include <memory>
#include <string>
#include <vector>

namespace berth::hub {

// A text, compressed against a model that it shares with others. Objects of one kind differ in
// little but their names, so this takes a fraction of their size.
class PackedText {
 public:
  std::string Unpack() const;
  size_t size() const { return size_; }  // When it is unpacked.
  size_t packed_size() const { return bytes_.size(); }

 private:
  friend class TextPacker;

  std::shared_ptr<const std::string> model_;
  std::vector<char> bytes_;  // Empty if it is its own model.
  size_t size_ = 0;
};

// A text that is unlike the present model becomes the model. So none takes more than its own size.
class TextPacker {
 public:
  PackedText Pack(const std::string& text);

 private:
  std::shared_ptr<const std::string> model_;
};

}  // namespace berth::hub
