<?xml version="1.0" encoding="UTF-8"?>
<!-- CMake runs this build and sets its properties: see cmake/JavaPackages.cmake.
     The POMs that users get are made from repository/artifact.pom.in. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.torchlink</groupId>
  <artifactId>torchlink-build</artifactId>
  <version>${revision}</version>
  <packaging>pom</packaging>

  <modules>
    <module>torchlink</module>
  </modules>

  <properties>
    <revision>unversioned</revision>
    <torchlink.build>${maven.multiModuleProjectDirectory}/../build/release/java</torchlink.build>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>1980-02-01T00:00:00Z</project.build.outputTimestamp>
  </properties>

  <build>
    <directory>${torchlink.build}/maven/${project.artifactId}</directory>
    <finalName>${project.artifactId}</finalName>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <compilerArgs>
              <arg>-Xlint</arg>
              <arg>-Werror</arg>
              <!-- Linking the first invokedynamic concatenation would slow every start. -->
              <arg>-XDstringConcat=inline</arg>
            </compilerArgs>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
          <configuration>
            <archive>
              <addMavenDescriptor>false</addMavenDescriptor>
              <manifest>
                <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
              </manifest>
            </archive>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-source-plugin</artifactId>
          <version>3.4.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-javadoc-plugin</artifactId>
          <version>3.12.0</version>
          <configuration>
            <doclint>all,-missing</doclint>
            <quiet>true</quiet>
          </configuration>
        </plugin>
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>build-helper-maven-plugin</artifactId>
          <version>3.6.2</version>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
          <configuration>
            <!-- The whole repository, for its tests and examples. -->
            <baseDir>${project.basedir}/..</baseDir>
            <upToDateChecking>
              <enabled>false</enabled>
            </upToDateChecking>
            <java>
              <includes>
                <include>java/**/*.java</include>
                <include>tests/**/*.java</include>
                <include>examples/**/*.java</include>
              </includes>
              <googleJavaFormat>
                <version>1.28.0</version>
              </googleJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
