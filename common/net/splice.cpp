#include "common/net/splice.h"

namespace berth {

Splice::Splice(StreamPtr first, StreamPtr second, std::string to_second,
               std::move_only_function<void()> on_end)
    : first_(std::move(first)), second_(std::move(second)), on_end_(std::move(on_end)) {
  Write(std::make_shared<Way>(Way{first_, second_}), std::move(to_second));
  Read(std::make_shared<Way>(Way{second_, first_}));
}

Splice::~Splice() {
  first_->Close();
  second_->Close();
}

void Splice::Read(const WayPtr& way) {
  way->from->Read(way->block, lifetime_.Guard([this, way](Result<size_t> count) {
    count && *count > 0 ? Write(way, {way->block.data(), *count}) : End();
  }));
}

void Splice::Write(const WayPtr& way, std::string bytes) {
  way->to->Write(std::move(bytes), lifetime_.Guard([this, way](const Status& written) {
    written ? Read(way) : End();
  }));
}

void Splice::End() {
  lifetime_.Renew();
  std::exchange(on_end_, nullptr)();
}

}  // namespace berth
