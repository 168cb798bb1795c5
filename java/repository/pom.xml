<?xml version="1.0" encoding="UTF-8"?>
<!-- Puts one finished artifact into a repository. cmake/MavenRepository.cmake runs it for each,
     and names the files and the repository in properties. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.torchlink</groupId>
    <artifactId>torchlink-build</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>torchlink-repository</artifactId>
  <packaging>pom</packaging>

  <build>
    <defaultGoal>org.apache.maven.plugins:maven-deploy-plugin:3.2.0:deploy-file</defaultGoal>
  </build>

  <profiles>
    <profile>
      <id>sign</id>
      <build>
        <defaultGoal>org.apache.maven.plugins:maven-gpg-plugin:3.2.8:sign-and-deploy-file</defaultGoal>
      </build>
    </profile>
  </profiles>
</project>
