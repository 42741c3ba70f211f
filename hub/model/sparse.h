#pragma once

#include <memory>

namespace berth::hub {

// A value that takes the room of one pointer while it is the default, as it is for nearly every job
// of a large backlog. A reference from `*` does not see the first change that follows it.
template <typename T>
class Sparse {
 public:
  Sparse() = default;
  Sparse(T value) : own_(value == Default() ? nullptr : std::make_unique<T>(std::move(value))) {}
  Sparse(const Sparse& other) : own_(other.own_ ? std::make_unique<T>(*other.own_) : nullptr) {}
  Sparse(Sparse&&) noexcept = default;
  Sparse& operator=(Sparse other) noexcept {
    own_ = std::move(other.own_);
    return *this;
  }
  ~Sparse() = default;

  const T& operator*() const { return own_ ? *own_ : Default(); }
  const T* operator->() const { return &**this; }

  // From now on it has room of its own, which does not move.
  T& Edit() {
    if (!own_) own_ = std::make_unique<T>();
    return *own_;
  }

  bool operator==(const Sparse& other) const { return **this == *other; }

 private:
  static const T& Default() {
    static const T value{};
    return value;
  }

  std::unique_ptr<T> own_;
};

}  // namespace berth::hub
