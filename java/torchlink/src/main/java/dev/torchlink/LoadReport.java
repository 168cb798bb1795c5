package dev.torchlink;

/** Collects the places that the loader has tried, for the one error that it throws. */
final class LoadReport {
  private final StringBuilder places = new StringBuilder();

  void note(String place, Object outcome) {
    places.append("\n  ").append(place).append(": ").append(outcome);
  }

  UnsatisfiedLinkError failure(String cause, String fix) {
    return new UnsatisfiedLinkError(
        "Torchlink cannot start: " + cause + "\nPlaces tried:" + places + "\nFix: " + fix);
  }
}
