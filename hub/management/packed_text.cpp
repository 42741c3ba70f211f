#include "hub/management/packed_text.h"

#include <lz4.h>

#include "common/base/check.h"

namespace berth::hub {

std::string PackedText::Unpack() const {
  if (bytes_.empty()) return model_ ? *model_ : "";
  std::string text(size_, '\0');
  BERTH_CHECK(LZ4_decompress_safe_usingDict(bytes_.data(), text.data(),
                                            static_cast<int>(bytes_.size()),
                                            static_cast<int>(size_), model_->data(),
                                            static_cast<int>(model_->size())) == std::ssize(text));
  return text;
}

PackedText TextPacker::Pack(const std::string& text) {
  PackedText packed;
  packed.size_ = text.size();
  if (model_) {
    LZ4_stream_t stream;
    LZ4_initStream(&stream, sizeof stream);
    LZ4_loadDict(&stream, model_->data(), static_cast<int>(model_->size()));
    // It gives 0 for what does not fit.
    std::string room(text.size() / 3, '\0');
    const int size =
        LZ4_compress_fast_continue(&stream, text.data(), room.data(), static_cast<int>(text.size()),
                                   static_cast<int>(room.size()), /*acceleration=*/1);
    packed.bytes_.assign(room.begin(), room.begin() + size);
  }
  if (packed.bytes_.empty()) model_ = std::make_shared<const std::string>(text);
  packed.model_ = model_;
  return packed;
}

}  // namespace berth::hub
