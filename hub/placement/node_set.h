#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace berth::hub {

// Some rows of a NodeTable. Unlike a library's bitset it is only as long as its highest member, so
// sets of different lengths combine, and a new node resizes none.
class NodeSet {
 public:
  void Put(size_t row, bool in) {
    if (row / 64 >= words_.size()) words_.resize(row / 64 + 1);
    const uint64_t bit = uint64_t{1} << row % 64;
    words_[row / 64] = in ? words_[row / 64] | bit : words_[row / 64] & ~bit;
  }
  bool Has(size_t row) const { return (Word(row / 64) >> row % 64 & 1U) != 0; }

  void Add(const NodeSet& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
  }
  void Keep(const NodeSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.Word(i);
  }
  void Remove(const NodeSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.Word(i);
  }

  bool Meets(const NodeSet& other) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      if ((words_[i] & other.Word(i)) != 0) return true;
    }
    return false;
  }
  // Sets of different lengths may differ by this alone.
  bool IsCopyOf(const NodeSet& other) const { return words_ == other.words_; }
  bool empty() const { return !Meets(*this); }
  size_t size() const {
    size_t count = 0;
    for (const uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  // In order, while `visit` gives true.
  template <typename Visit>
  void While(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        if (!visit(i * 64 + std::countr_zero(word))) return;
      }
    }
  }

 private:
  uint64_t Word(size_t index) const { return index < words_.size() ? words_[index] : 0; }

  std::vector<uint64_t> words_;
};

}  // namespace berth::hub
