// A vector that is saved by name, and then moves its elements out of what was saved.
#include <vector>

std::vector<int> numbers{1, 2, 3};

int main()
{
    numbers[1] = 20;      // BEFORE
    numbers.resize(1000); // CHANGED
    numbers[2] = 30;      // MOVED
    return 0;             // AFTER
}
