#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/io_context.hpp>

#include "common/net/event_loop.h"
#include "common/net/stream.h"

namespace berth {

// Presents a Stream as an Asio stream, for Asio's TLS and Beast's WebSocket to run on. The owner
// must outlive its pending operations.
class AsioStream {
 public:
  using executor_type = boost::asio::io_context::executor_type;
  using lowest_layer_type = AsioStream;
  using error_code = boost::system::error_code;

  AsioStream(EventLoop& loop, StreamPtr stream) : loop_(loop), stream_(std::move(stream)) {}

  executor_type get_executor() const noexcept { return loop_.context().get_executor(); }
  AsioStream& lowest_layer() { return *this; }
  void close() { stream_->Close(); }
  // While this is set, small writes are kept to go with the next. So one must follow.
  void set_more_follows(bool more_follows) { more_follows_ = more_follows; }

  // An error code cannot carry the words of the Stream's own error; this puts them back.
  Error Explain(error_code error) const {
    return Unavailable(error == kStreamFailed ? cause_ : error.message());
  }

  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler handler) {
    for (auto part = boost::asio::buffer_sequence_begin(buffers);
         part != boost::asio::buffer_sequence_end(buffers); ++part) {
      const boost::asio::mutable_buffer into = *part;
      if (into.size() == 0) continue;
      return stream_->Read(
          {static_cast<char*>(into.data()), into.size()},
          [this, finish = std::move(handler)](const Result<size_t>& count) mutable {
            if (!count) return finish(Keep(count.error()), 0);
            finish(*count == 0 ? boost::asio::error::eof : error_code(), *count);
          });
    }
    loop_.Post([finish = std::move(handler)] mutable { finish(error_code(), 0); });
  }

  template <typename Buffers, typename Handler>
  void async_write_some(const Buffers& buffers, Handler handler) {
    const size_t kept = unsent_.size();
    unsent_.resize(kept + std::min(boost::asio::buffer_size(buffers), kWriteBytesMax));
    const size_t count = boost::asio::buffer_copy(boost::asio::buffer(unsent_) + kept, buffers);
    if (more_follows_ && unsent_.size() < kKeptBytesMax) {
      return loop_.Post(
          [finish = std::move(handler), count] mutable { finish(error_code(), count); });
    }
    stream_->Write(std::exchange(unsent_, {}),
                   [this, count, finish = std::move(handler)](const Status& status) mutable {
                     if (!status) return finish(Keep(status.error()), 0);
                     finish(error_code(), count);
                   });
  }

 private:
  static constexpr size_t kWriteBytesMax = 65536;
  static constexpr size_t kKeptBytesMax = 16384;  // One TLS record.
  static constexpr auto kStreamFailed = boost::asio::error::network_down;

  error_code Keep(const Error& error) {
    cause_ = error.message;
    return kStreamFailed;
  }

  EventLoop& loop_;
  StreamPtr stream_;
  std::string cause_;
  std::string unsent_;
  bool more_follows_ = false;
};

}  // namespace berth
