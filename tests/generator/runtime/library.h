/* What C++ programs include. It is compiled ahead, since it costs more than the rest of one. */
#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>
