module app {
  requires dev.torchlink;
}
